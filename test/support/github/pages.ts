/** One page of a list, with the link to the next. */
export function paged(c, all) {
  const [size, page] = [Number(c.req.query('per_page') ?? 30), Number(c.req.query('page') ?? 1)];
  const next = new URL(c.req.url);
  next.searchParams.set('page', String(page + 1));
  if (page * size < all.length) c.header('link', `<${next.href}>; rel="next"`);
  return c.json(all.slice((page - 1) * size, page * size));
}
