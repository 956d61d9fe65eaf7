"""What several subcommands share: arguments, output, plans and the audit."""
