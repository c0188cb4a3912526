"""Standardize the rows of a Dask array on a cluster. For other machines, give Client an address."""

import dask.array as da
import numpy as np
from dask.distributed import Client

import tilerow as tr

if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        # Dask already runs a block on each core.
        client.run(tr.set_num_threads, 1)
        noise = da.random.default_rng(0).standard_normal((8192, 1024), chunks=(2048, 256))
        x = (noise + 1e4).astype(np.float32)
        z_scores = tr.standardize(x, eps=0)
        print(z_scores)
        print("the rows' deviations are within", abs(tr.std(z_scores) - 1).max().compute(), "of 1")
