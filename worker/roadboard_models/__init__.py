"""The reference models. Nothing else imports PyTorch. docs/models.md describes them."""
