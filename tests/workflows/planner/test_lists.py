"""Questions with several figures or clauses, by the tables in `conftest.py`."""


def test_what_is_said_of_the_first_goes_for_the_second(shop, check):
    check(
        {
            "How much did we refund in EUR and USD?": [120, 240],
            "How much did we invoice acme and bolt?": [200, 90, 290],
            "What did we invoice acme and bolt?": [200, 90, 290],
            "How many failed refunds for acme and bolt?": [1, 1, 2],
            "How many refunds and invoices failed?": [2, 1, 3],
            "How many refunds in EUR and not for acme?": [2],
            "How many refunds except acme and bolt?": "leave out one thing",
            "How many refunds are not failed and not cancelled?": "leave out one thing",
        }
    )


def test_rows_that_can_overlap_are_not_added_up(shop, check):
    check(
        {
            "invoices over 50 or over 100": "can overlap",
            "invoices at most 60 or at least 60": "can overlap",
            "failed or finished invoices": "can overlap",
            "invoices today or this week": "can overlap",
            "invoices under 60 or over 100": [1, 2, 3],
            "failed or succeeded invoices": [1, 3, 4],
            "blocked or finished refunds": [2, 6, 8],
            "invoices today or yesterday": [1, 3, 4],
        }
    )


def test_an_event_that_can_repeat_is_not_added_over_two_periods(shop, check):
    check({"How many runs were blocked today or yesterday?": "can overlap"})


def test_now_does_not_keep_the_period_of_the_clause_before(shop, check):
    check({"How many runs were blocked yesterday? How many are blocked now?": [1, 2]})


def test_of_them_keeps_the_rows_of_the_clause_before(shop, check):
    check(
        {
            "How many failed runs? How many of them are refunds?": [3, 2],
            "How many failed runs? How many were invoices?": [3, 1],
            "How many refunds today? How many of them are blocked?": [4, 1],
            "How many refunds failed today? By customer": [1, 1],
            "How many refunds today? What is the failure rate?": [4, 1, 4, 25],
            "How many refunds failed today? And overall?": [1, 2],
            "How many refunds finished? How many of them failed?": [6, 2],
            "How many refunds over 100? How many of those are under 160?": [3, 2],
        }
    )


def test_and_can_join_two_conditions_on_the_same_rows(shop, check):
    check(
        {
            "How many refunds in USD and over 100?": [1],
            "How many refunds for acme and in EUR?": [1],
            "How many refunds over 100 and not failed?": [2],
            "How many incidents are open and urgent?": [0],
            "How many incidents are not assigned to me?": [2],
            "Did acme have more invoices than bolt?": [1, 3, 2],
            "total invoice tax and total invoice amount": [21, 400],
        }
    )


def test_only_like_is_compared_with_like(shop, check):
    check(
        {
            "Did we invoice acme more than bolt?": [200, 90, 110],
            "Did we invoice more customers today than yesterday?": [1, 2, 1],
            "Is the failure rate higher today than yesterday?": 2.2,
            "failure rate compared to yesterday": "two figures",
            "failed invoices vs total invoices": "“the number of”",
            "invoice count vs total of invoices": "a count with an amount",
        }
    )
