"""The exchanges that can be added, and the corrections to what ccxt reports about them."""

# Tests send each of these an order whose answer is lost. ccxt's others lack a list of orders or a
# market sell, sign with a wallet, or give their limits in other units.
SUPPORTED = frozenset(
    """
    alpaca aster backpack bequant bigone binance binancecoinm binanceus binanceusdm bingx
    bitfinex bitflyer bitget bitmart bitopro bitrue bitteam bittrade bitvavo
    blockchaincom blofin btcbox btcmarkets btcturk bullish bybit bybiteu bydfi cex coinbase
    coinbaseexchange coinex coinmate coinsph cryptocom cryptomus deepcoin delta deribit
    digifinex fmfwio foxbit gate gateeu hashkey hitbtc hollaex htx independentreserve indodax
    kraken krakenfutures kucoin kucoineu kucoinfutures latoken lbank luno mercado mexc modetrade
    myokx ndax okx okxus onetrading phemex poloniex tokocrypto upbit weex whitebit woo woofipro
    xt
    """.split()  # noqa: SIM905 - a list would take a line for each
)
# Those whose lists can show that an order never arrived, and the name that each has for our id.
# Tests find a lost order at each. Elsewhere, an order that is not found goes to a person.
TRACEABLE = {
    "binance": "clientOrderId",
    "binanceus": "clientOrderId",
    "bybit": "clientOrderId",
    "coinbase": "client_order_id",
    "cryptocom": "client_oid",
    "okx": "clientOrderId",
}
# ccxt says that these have `fetchOrders`, but that is for their futures alone.
SPOT_LISTS = {"bingx": ["fetchCanceledAndClosedOrders"]}
