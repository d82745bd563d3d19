from firmgraph.cli.main import main

main()
