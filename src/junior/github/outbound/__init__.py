"""From a Message to comments: `delivery` posts what `comments` writes."""
