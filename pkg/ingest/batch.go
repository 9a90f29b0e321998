package ingest

import "context"

// ReadPairs calls each for the user and item of every row of a file, a folder, or standard input if path
// is "-". The strings may be kept, but each holds on to a block of the file unless it is cloned. An error
// from each stops the reading, and is returned as it is.
func ReadPairs(ctx context.Context, path string, access Access, each func(user, item string) error) error {
	roles := []role{userRole(nil), itemRole(nil)}
	return readIDs(ctx, path, access, roles, func(ids []string) error { return each(ids[0], ids[1]) })
}

// ReadUsers is ReadPairs for a file of users.
func ReadUsers(ctx context.Context, path string, access Access, each func(user string) error) error {
	user := userRole(nil)
	user.usual = append(user.usual, "id")
	return readIDs(ctx, path, access, []role{user}, func(ids []string) error { return each(ids[0]) })
}

func readIDs(ctx context.Context, path string, access Access, roles []role, each func(ids []string) error) error {
	source, log := Source{Location: path}, sourceLog{}
	ids, columns := make([]string, len(roles)), make([]idColumn, len(roles))
	var stopped error
	access.plainList = len(roles) == 1
	err := source.eachTable(ctx, access, func(t *table) error {
		t.findHeader(roles...)
		bind := func() error {
			choice := newColumnChoice(t)
			for i, r := range roles {
				var column int
				r.flag = ""
				choice.assign([]role{r}, &column)
				choice.require(r, &column)
				columns[i] = newIDColumn(t, r.name, column, &log)
			}
			return choice.err
		}
		return t.each(ctx, &log, bind, func(cells []string) (err error) {
			if err := t.checkWidth(cells, 0); err != nil && t.names != nil {
				return err
			}
			for i, column := range columns {
				if ids[i], err = column.read(cells); err != nil {
					return err
				}
			}
			stopped = each(ids)
			return stopped
		})
	})
	if stopped != nil {
		return stopped
	}
	return err
}
