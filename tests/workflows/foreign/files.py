"""Small files in each tool's format."""

import json

from workflows.lint.files import check_content


def checked(content):
    raw = (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()
    )
    return check_content(raw, "file")


def found(content, code=None):
    findings = checked(content).report.findings
    return [(f.severity, f.code, f.step) for f in findings if code in (None, f.code)]


def node(kind, *outputs, version=1, settings=None, **parameters):
    """Each output is a name, several names, or None."""
    written = {"type": f"n8n-nodes-base.{kind}", "typeVersion": version, "parameters": parameters}
    return written | (settings or {}), outputs


def export(first=None, trigger=None, **nodes):
    """Names that are led to and not given become plain nodes."""
    nodes = {"start": trigger or node("webhook", first or next(iter(nodes))), **nodes}
    connections = {}
    for name, (_, outputs) in list(nodes.items()):
        lists = [each.split() if each else each for each in outputs]
        connections[name] = {
            "main": [
                each and [{"node": to, "type": "main", "index": 0} for to in each] for each in lists
            ]
        }
        nodes |= {to: node("postgres") for each in lists for to in each or () if to not in nodes}
    return {
        "nodes": [{"name": name, **each[0]} for name, each in nodes.items()],
        "connections": connections,
    }


def holds(left, operation, right=""):
    test = {
        "leftValue": f"={{{{ {left} }}}}",
        "operator": {"operation": operation},
        "rightValue": right,
    }
    return {"conditions": [test], "combinator": "and"}


def machine(top=None, **states):
    return {"StartAt": next(iter(states)), **(top or {}), "States": states}


def task(resource="lambda:invoke", to=None, **more):
    return {
        "Type": "Task",
        "Resource": f"arn:aws:states:::{resource}",
        **({"Next": to} if to else {"End": True}),
        **more,
    }


def process(elements, flows, *, executable=True):
    """`flows` reads "a>b c>d:condition", and a flow's id is its two ends."""
    return (
        '<b:definitions xmlns:b="http://www.omg.org/spec/BPMN/20100524/MODEL">\n'
        f'<b:process id="p" isExecutable="{str(executable).lower()}">\n'
        f"{contents(elements, flows)}</b:process></b:definitions>"
    )


def contents(elements, flows):
    arrows = []
    for flow in flows.split():
        ends, colon, condition = flow.partition(":")
        source, target = ends.split(">")
        inside = f"<b:conditionExpression><![CDATA[{condition}]]></b:conditionExpression>" * bool(
            colon
        )
        arrows.append(
            element(
                "sequenceFlow", f"{source}-{target}", inside, sourceRef=source, targetRef=target
            )
        )
    return "\n".join([*elements, *arrows])


def element(tag, name, inside="", /, event="", **attributes):
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    definition = f"<b:{event}EventDefinition/>" * bool(event)
    return f'<b:{tag} id="{name}"{written}>{definition}{inside}</b:{tag}>'
