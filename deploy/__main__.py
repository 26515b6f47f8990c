"""`python -m splitgcn.deploy` is the `splitgcn` command, for where that is not on the PATH."""

from .cli import main

raise SystemExit(main())
