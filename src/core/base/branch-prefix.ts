/** Every branch that the App creates starts with this. */
export const BRANCH_PREFIX = 'harnessmith/';
