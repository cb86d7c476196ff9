import sys

from fromnode.cli import main

sys.exit(main())
