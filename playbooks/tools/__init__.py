"""What a playbook can do. The runtime enforces the rules; a prompt only explains them."""
