from .host import prepare_process

prepare_process()

from .command import main  # noqa: E402

main()
