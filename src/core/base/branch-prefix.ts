/** Every branch of ours starts with this. */
export const BRANCH_PREFIX = 'harnessmith/';
