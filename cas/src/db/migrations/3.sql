-- The file that an object lies in, as JSON, if its record borrows it from another's.
ALTER TABLE locations ADD COLUMN lender TEXT;
