---
images:
  tags:
    magnum_api: stock
    magnum_conductor: stock
    magnum_db_sync: stock
conf:
  magnum:
    DEFAULT:
      log_config_append: /etc/magnum/logging.conf
  logging:
    loggers: {keys: [root, magnum]}
    handlers: {keys: [stdout, "null"]}
    formatters: {keys: [default]}
    logger_root: {level: WARNING, handlers: "null"}
    logger_magnum: {level: INFO, handlers: [stdout], qualname: magnum}
    handler_null: {class: logging.NullHandler, args: ()}
    handler_stdout: {class: StreamHandler, args: "(sys.stdout,)"}
    formatter_default: {format: "%(message)s"}
