"""The Prometheus metrics of all the services."""

from prometheus_client import Counter, Gauge, Histogram

CALL_SECONDS = Histogram(
    "skycaption_call_seconds",
    "Time to answer a call. The inner services' methods are the stages of the gateway's.",
    ["service", "method", "code"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120),
)
BATCH_PICTURES = Histogram(
    "skycaption_batch_pictures", "Pictures in one run of the captioner's model.", buckets=[2**n for n in range(10)]
)
QUEUED_PICTURES = Gauge("skycaption_queued_pictures", "Pictures that wait for the captioner's model.")
CACHE_LOOKUPS = Counter("skycaption_cache_lookups", "Keys looked up in Redis.", ["kind", "result"])
EXACT_SOLVES = Histogram(
    "skycaption_exact_solves", "Transport problems solved for one query.", buckets=[0, *(4**n for n in range(1, 10))]
)
INDEX_ITEMS = Gauge("skycaption_index_items", "Items that this matcher holds in memory.")
