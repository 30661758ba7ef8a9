"""The routes outside any collection."""

from django.contrib.auth import views as auth
from django.urls import URLResolver, path
from django.urls.resolvers import RoutePattern

from dashboard.people import views as people
from dashboard.views import accounts, collections


class _OnDemand(URLResolver):
    """A namespace that is imported once one of its own paths or names is wanted.

    Otherwise every job would load the whole API, only to give the address of its result.
    """

    def _populate(self) -> None:
        """`reverse` makes an index of its own for a namespace, so this one would go unused."""


urlpatterns = [
    path("", collections.home, name="home"),
    path("login/", accounts.LoginView.as_view(), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("welcome/<str:token>/", accounts.create_first_account, name="first-account"),
    path("invitation/<slug:secret>/", people.accept, name="invitation"),
    path("reset/<slug:uidb64>/<slug:token>/", accounts.ResetView.as_view(), name="password-reset"),
    path("account/", accounts.account, name="account"),
    path("account/password/", accounts.change_password, name="password-change"),
    path("account/tokens/", accounts.create_token, name="token-create"),
    path("account/tokens/<int:token_id>/revoke/", accounts.revoke_token, name="token-revoke"),
    path("accounts/<int:user_id>/reset/", accounts.offer_reset, name="password-offer"),
    _OnDemand(RoutePattern("api/v1/"), "dashboard.api.v1", app_name="api", namespace="api"),
]
