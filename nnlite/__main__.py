"""`python -m nnlite` is the `nnlite` command."""

from nnlite.tasks.cli import main

raise SystemExit(main())
