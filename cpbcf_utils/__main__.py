from .batch.command import main

raise SystemExit(main())
