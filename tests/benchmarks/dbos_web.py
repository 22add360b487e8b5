"""An ordinary web app in front of DBOS. It checks the signature, and starts each id once."""

import json

from dbos import DBOS, SetWorkflowID
from flask import Flask, request
from standardwebhooks import Webhook

from tests.benchmarks import dbos_side, door

app = Flask(__name__)
# In the web processes and with no queue, which was the quickest arrangement.
handle_order = dbos_side.launch()


@app.post(door.PATH)
def receive():
    body = request.get_data()
    Webhook(door.SECRET).verify(body, dict(request.headers), json_parse=False)
    with SetWorkflowID(request.headers["webhook-id"]):
        started = DBOS.start_workflow(handle_order, json.loads(body))
    return {"id": started.workflow_id}, 201
