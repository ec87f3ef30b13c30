"""The compiler: from a card to sqlglot trees, and from those to text. Nothing here touches a connection."""
