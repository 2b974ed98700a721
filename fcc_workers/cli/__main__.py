from fcc_workers.cli.main import main

main()
