"""Endpoint detection on a Dask cluster.

pip install distributed
dask scheduler --host 127.0.0.1 &
dask worker tcp://127.0.0.1:8786 --nworkers 2 &
python examples/on_dask.py tcp://127.0.0.1:8786 pig.npz recordings/
"""

import json
import sys
from pathlib import Path

from distributed import Client

from nnlite import tasks

address, model, folder = sys.argv[1:]
with Client(address) as client:
    # pure=False, or Dask would take a changed file for one that it has already done.
    executor = client.get_executor(pure=False)
    for record in tasks.vad.predict(tasks.load(model), Path(folder).resolve(), executor=executor):
        print(json.dumps(record))
