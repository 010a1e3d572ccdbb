from qharbor.cli.app import main

main()
