from pail.cli.main import main

main()
