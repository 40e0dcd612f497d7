"""What the stages compute: formation, recall, answering and the models behind them."""
