"""How far to trust a tree.

The `judge` weighs the network's scores and the signs of trouble. Those come from training's
`experience`, and from words that ask for the `opposite` of a call.
"""
