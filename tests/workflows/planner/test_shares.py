"""Which rows are a share's part and which its whole, by the tables in `conftest.py`."""


def test_a_share_is_of_what_of_names(shop, check):
    check(
        {
            "failure rate of refunds": [2, 8, 25],
            "success rate for invoices yesterday": [2, 3, 66.7],
            "What share of refunds are in EUR?": [3, 8, 37.5],
            "What percent of invoices are over 100?": [2, 4, 50],
            "What share of the invoice total is acme?": [200, 400, 50],
            "What percent of failed refunds are over 100?": [1, 2, 50],
            "What percent of refunds over 100 failed?": [1, 3, 33.3],
            "What percent of failed runs were yesterday?": [2, 3, 66.7],
            "What percent of runs are failed refunds?": [2, 14, 14.3],
            "What percent of runs that failed were refunds?": [2, 3, 66.7],
            "What percent of refunds failed for acme?": [1, 4, 25],
            "acme's share of invoices": [1, 4, 25],
            "What percent of refunds failed or succeeded?": 75,
            "What percent of refunds are for acme in EUR?": [1, 8, 12.5],
        }
    )


def test_the_part_of_a_share_begins_at_the_main_verb(shop, check):
    check(
        {
            "What percent of runs are invoices over 100?": [2, 14, 14.3],
            "What percent of runs were refunds for acme?": [4, 14, 28.6],
            "What percent of refunds that failed were in EUR?": [1, 2, 50],
            "What percent of refunds that were in EUR failed?": [1, 3, 33.3],
            "What percent of failed refunds belong to acme?": [1, 2, 50],
            "percentage of runs that are refunds": [8, 14, 57.1],
            "failure rate of refunds not counting blocked": [2, 6, 33.3],
            "How many refunds for acme? What percent of them are in EUR?": [4, 1, 25],
            "What percent of refunds are in EUR? What percent are for acme?": "in full",
            "share of refunds among failed runs": "Say which share",
            "failed refunds as a percentage of all runs": "Say which share",
            "percentage change in refunds today vs yesterday": "not the “percentage change”",
            "What percent of refunds failed? And yesterday?": "in full",
        }
    )
