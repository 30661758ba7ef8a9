"""A requester and a listener for the MTurk sandbox, both over HTTP."""

import boto3
import httpx
from botocore.config import Config

from tests.support import PLAIN_HTTP

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
DAY = 86_400
_SESSION = boto3.Session("sandbox", "sandbox", region_name="us-east-1")


def requester(url):
    """An unmodified boto3 client that does not retry, so that every fault shows."""
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    return _SESSION.client("mturk", endpoint_url=url, config=config)


def external_question(url="https://example.org/task?clip=1&amp;x=2"):
    return (
        f'<ExternalQuestion xmlns="{SCHEMAS}2006-07-14/ExternalQuestion.xsd">'
        f"<ExternalURL>{url}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
    )


def create_hit(mturk, **changes):
    call = {
        "Title": "Tag a clip",
        "Description": "Describe ten seconds of music",
        "Reward": "0.05",
        "MaxAssignments": 3,
        "LifetimeInSeconds": 3600,
        "AssignmentDurationInSeconds": 600,
        "Question": external_question(),
    }
    return mturk.create_hit(**call | changes)["HIT"]


class Site(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, headers={"Accept": "application/json"}, **PLAIN_HTTP)

    def accept(self, hit, listener):
        return self.post(f"/hits/{hit['HITId']}/accept", data={"workerId": listener})

    def submit(self, assignment_id, **fields):
        return self.post("/mturk/externalSubmit", data={"assignmentId": assignment_id, **fields})

    def work(self, hit, listener, **fields):
        assignment_id = self.accept(hit, listener).raise_for_status().json()["assignment_id"]
        self.submit(assignment_id, **fields or {"tags": "rock"}).raise_for_status()
        return assignment_id
