package github

import "loopx/internal/forge/rest"

var LogAddress = (*Client).logAddress

func (c *Client) API() *rest.API { return c.api }
