"""Deletions under load: two real conductors, MySQL and RabbitMQ."""
