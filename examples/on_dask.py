"""Endpoint detection on a Dask cluster: python on_dask.py SCHEDULER MODEL.npz FOLDER"""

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
