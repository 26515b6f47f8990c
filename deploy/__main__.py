"""`python -m splitgcn.deploy` is the `splitgcn` command, for where that is not on the PATH."""

from splitgcn.cli.main import main

raise SystemExit(main())
