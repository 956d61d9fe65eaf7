"""The package touches only its own clusters, and destroys only on proof.

These tests import nothing from it. They see what an operator or a tenant
sees: records, objects, the cloud, and the command's answers.
"""
