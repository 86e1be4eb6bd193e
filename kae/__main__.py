import sys

from kae.cli import main

sys.exit(main())
