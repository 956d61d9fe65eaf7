---
images:
  tags:
    magnum_api: registry.example.org/magnum:2026.1-fix
    magnum_conductor: registry.example.org/magnum:2026.1-fix

conf:
  # The chart's default discards every logger outside "magnum", errors too.
  logging:
    loggers:
      # Helm replaces a list whole: add any loggers of your own.
      keys:
        - root
        - magnum
        - magnum_cluster_api_fix
    logger_magnum_cluster_api_fix:
      qualname: magnum_cluster_api_fix
      level: INFO
      handlers:
        - stdout
      propagate: 0
