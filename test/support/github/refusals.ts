import { HTTPException } from 'hono/http-exception';

export function found(value) {
  return value || refuse(404, 'Not Found');
}

export function refuse(status, message) {
  throw new HTTPException(status, { message });
}
