"""A Magnum deployment: real conductors, MySQL, RabbitMQ and Keystone."""
