from logkiln_server.main import main

main()
