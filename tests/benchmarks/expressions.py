"""Times ordinary expressions on long lists, and how soon a runaway one is given up."""

import statistics
import time
from contextlib import suppress

from orchestration.core.util import exact_json
from workflows.language.expressions.expression import parse_expression
from workflows.language.expressions.values import Unknown

ROUNDS = 9
ORDINARY = [
    "sum([line.price * line.quantity for line in input.lines])",
    "sum([number(line.text) * line.quantity for line in input.lines])",
]
# Each is evaluated over and over.
RUNAWAY = [
    "1",
    "line.price * line.quantity / 7",
    "round(number(line.text), 1)",
    "line.at < now()",
    "line.gone > 1 or true",
    "{line: line, all: [1, 2, 3]}",
    "line in input.lines",
    "unique(input.lines)",
    "sort(input.lines, 'at')",
    "group_by(input.lines, 'text')",
    "allocate(100, range(50), 2)",
    "money(line.price, 'EUR', 'de_DE')",
    "extract(line.at, '([0-9]+)Z')",
    "plus(line.at, '1d')",
    "at('2027-03-28', '02:30', 'Europe/Paris')",
    "format_time(line.at, '%d %B %Y', 'Asia/Seoul')",
    "parse_time(line.at, '%Y-%m-%dT%H:%M:%S%z')",
    "add_business_days('2027-03-01', 20, 'DE')",
    "parse_json(to_json(line))",
    "parse_csv(to_csv(input.lines))",
    "parse_xml('<a><b>1</b></a>')",
    "url_encode(line.at)",
]


def milliseconds(text, data, rounds):
    expression, times = parse_expression(text), []
    for _ in range(rounds):
        began = time.perf_counter()
        with suppress(Unknown):
            expression.evaluate(data)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def main():
    line = '{"price": 19.90, "text": "19.90", "quantity": 3, "at": "2027-03-01T09:00:00Z"}'
    data = {"input": {"lines": exact_json.loads(f"[{', '.join([line] * 10_000)}]")}}
    print(f"10,000 items, the median of {ROUNDS} rounds:")
    for text in ORDINARY:
        print(f"{milliseconds(text, data, ROUNDS):7.0f} ms  {text}")
    print("Until the budget is used up, the median of 3 rounds:")
    for text in RUNAWAY:
        runaway = f"[[{text} for line in slice(input.lines, 0, 100)] for n in range(20000)]"
        print(f"{milliseconds(runaway, data, 3):7.0f} ms  {text}")


if __name__ == "__main__":
    main()
