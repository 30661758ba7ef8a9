"""A participant for the Prolific stand-in, over HTTP."""

import httpx

from tests.support import PLAIN_HTTP


def participant(number):
    return f"{number:024x}"


class Participants(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, headers={"Accept": "application/json"}, **PLAIN_HTTP)

    def start(self, study_id, number):
        return self.post(f"/studies/{study_id}/start", data={"participant": participant(number)})

    def complete(self, number, code="DONE"):
        query = {"participant": participant(number), "cc": code}
        return self.get("/submissions/complete", params=query).raise_for_status().json()

    def give_back(self, submission_id, number):
        data = {"participant": participant(number)}
        self.post(f"/submissions/{submission_id}/return", data=data).raise_for_status()

    def work(self, study_id, number, code="DONE"):
        self.start(study_id, number).raise_for_status()
        return self.complete(number, code)["submission_id"]
