"""The one table of settings. It feeds flags, `WITHPROB_*` variables, the TOML file and the docs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def setting(default: T, description: str, *, secret: bool = False) -> T:
    return field(default=default, repr=not secret, metadata={"description": description, "secret": secret})


@dataclass(frozen=True)
class Settings:
    # Data and models
    models: Path = setting(Path(".withprob"), "Folder of the stored models.")
    ontology: tuple[Path, ...] = setting((), "File of axioms, beside those in the store.")
    source_name: str | None = setting(None, "Name for the source, so that a dump or a second address shares models.")
    model_cache_mb: int = setting(4096, "Megabytes of models that a process keeps loaded.")
    keep_versions: int = setting(2, "Versions of a model that are kept.")
    refresh_interval: float = setting(0.0, "Seconds between refreshes of every model; 0 for never.")
    max_default_triples: int = setting(2_000_000, "Largest source that the default model is learned from.")
    max_edges: int = setting(10_000, "Facts read per entity in learning; a seeded choice beyond.")
    scheduler: str | None = setting(None, "Address of a Dask scheduler that applies and exports models.")

    # Serving
    host: str = setting("127.0.0.1", "Address to listen on.")
    port: int = setting(8000, "Port to listen on.")
    workers: int = setting(0, "Processes that answer quick queries; 0 for one per core.")
    token: str | None = setting(None, "Bearer token for changes; made and printed if unset.", secret=True)
    private: bool = setting(False, "Ask for the token on reads too.")
    allow_host: tuple[str, ...] = setting((), "Further Host header to accept when listening on loopback.")
    cors: tuple[str, ...] = setting((), "Origin whose pages may query the endpoint.")
    allow_update: bool = setting(False, "Pass updates that carry the token on to a remote store.")
    allow_service: tuple[str, ...] = setting((), "IRI that SERVICE may call.")

    # A remote store
    update_url: str | None = setting(None, "The store's address for updates, if not the one for queries.")
    store_user: str | None = setting(None, "User name for the store (Basic).")
    store_password: str | None = setting(None, "Password for the store (Basic).", secret=True)
    store_token: str | None = setting(None, "Bearer token for the store.", secret=True)
    store_connections: int = setting(32, "Requests to the store in flight at once.")
    store_rate: float = setting(0.0, "Requests to the store per second; 0 for no cap.")
    store_retries: int = setting(3, "Further tries of a read that failed.")
    store_timeout: float = setting(600.0, "Seconds that one request to the store may take in learning.")
    store_batch: int = setting(1000, "Terms sent to the store in one VALUES block.")

    # Limits of one query
    timeout: float = setting(60.0, "Seconds that a query may take.")
    max_query_bytes: int = setting(1_000_000, "Length of a query.")
    max_nesting: int = setting(64, "Depth of brackets in a query.")
    max_rows: int = setting(2_000_000, "Rows that a marked query may fetch, aggregate or return.")
    max_joined_rows: int = setting(10_000_000, "Rows that a marked query may hold while it joins.")
    max_pairs: int = setting(500_000_000, "Pairs that a marked query may score.")
    max_merge_steps: int = setting(2_000_000, "Steps of case splitting in a DISTINCT that has no closed form.")
    max_query_memory_mb: int = setting(4096, "Megabytes that the process of one query may use.")
    max_concurrent: int = setting(128, "Queries running or waiting at once; 503 beyond.")
