from memstream.cli.main import main

main()
