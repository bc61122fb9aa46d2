"""Where the `stockade` command starts."""

import signal


def start() -> None:
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:  # Until the commands are loaded there is nothing to tidy or to trace back.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from stockade.cli.main import main

    signal.signal(signal.SIGINT, usual)
    main()


if __name__ == "__main__":
    start()
