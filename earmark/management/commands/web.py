from argparse import ArgumentParser
from ipaddress import ip_address
from typing import Any

from django.conf import settings

from dashboard.views.accounts import first_account_path
from earmark.processes import THREADS, become, check_shared_settings, free_port, web_command
from jobs.commands import EarmarkCommand


class Command(EarmarkCommand):
    help = "Run the web server alone, as one part of a deployment."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host",
            type=ip_address,
            default="127.0.0.1",
            help="The IP address to listen on. Only your proxy may be able to reach it.",
        )
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--processes", type=int, default=1, help="About one for each core.")
        parser.add_argument(
            "--threads",
            type=int,
            default=THREADS,
            help="In each process. Use more if the database is far away: each has a connection.",
        )

    def handle(self, *, port: int, processes: int, threads: int, **options: Any) -> None:
        check_shared_settings()
        host = str(options["host"])
        port = free_port(port, host=host)
        command = web_command(host=host, port=port, processes=processes, threads=threads)
        self.stdout.write(f"Earmark is at {settings.EARMARK_URL}, from {host} port {port}")
        if path := first_account_path():
            self.stdout.write(f"Create the first account: {settings.EARMARK_URL}{path}")
        become(command)
