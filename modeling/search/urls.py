from django.urls import path

from annotation.web.navigation import Section
from modeling.search import views

urlpatterns = [
    path("search/", views.search_page, name="search"),
    path("search/clips/<int:clip_id>/confirm/", views.confirm, name="confirm-tags"),
    path("search/listen/", views.listen, name="listen-to-clips"),
    path("search/sound/", views.sound_search, name="sound-search"),
    path("search/tempos/", views.measure, name="measure-tempos"),
    path("search/track-tags.csv", views.track_tags, name="track-tags"),
    path("search/files/", views.drop_page, name="tag-file"),
    path("search/files/<int:file_id>/", views.file_page, name="tagged-file"),
    path("search/files/<int:file_id>/<int:number>.mp3", views.clip_audio, name="tagged-file-audio"),
    path("tracks/albums/<int:album_id>/", views.album_page, name="album"),
    path("tracks/artists/<int:artist_id>/", views.artist_page, name="artist"),
]

SECTIONS = [Section("Search", "search", "Audio", 15)]
