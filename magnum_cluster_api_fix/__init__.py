"""Operations that finish or say why not, for Magnum's Cluster API driver."""

__version__ = "0.5.0"
