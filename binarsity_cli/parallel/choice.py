"""The runner for a user's threads or cluster. Dask is imported only if there is a cluster."""

from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.runner import Runner


def runner_for(threads: int, client: Client | None = None) -> Runner:
    if client is None:
        return Runner(threads)
    from binarsity_cli.parallel.on_cluster import ClusterRunner

    return ClusterRunner(threads, client)
