package main

import (
	"fmt"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

// completeWord is how the scripts ask for candidates. COMP_LINE alone is not enough:
// left in a job's environment, it would make apply do nothing and exit 0.
const completeWord = "__complete"

// The scripts find restack on PATH, so that they can be packaged. Where it
// offers nothing, they fall back to file names.
var completionScripts = map[string]string{
	"bash": `complete -o default -C 'restack ` + completeWord + `' restack
`,
	"zsh": `#compdef restack
_restack() {
	local -a found
	found=(${(f)"$(COMP_LINE="${words[1,CURRENT-1]} $PREFIX" restack ` + completeWord + `)"})
	compset -P '-*='
	compadd -a found || _files
}
if [[ $funcstack[1] == _restack ]]; then
	_restack "$@"
else
	compdef _restack restack
fi
`,
	"fish": `function __restack_complete
    set -lx COMP_LINE (commandline -cp | string collect)
    set -l flag (commandline -ct | string match -r -- '^-[^=]*=')
    set -l found (restack ` + completeWord + `)
    if set -q found[1]
        printf '%s\n' "$flag"$found
    else
        __fish_complete_path (commandline -ct)
    end
end
complete -c restack -f -a '(__restack_complete)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(k *kong.Context) error {
	_, err := fmt.Fprint(k.Stdout, completionScripts[c.Shell])
	return err
}

// offerCompletions prints the candidates and exits, if a completion script is asking.
func offerCompletions(parser *kong.Kong, args []string) {
	if len(args) > 0 && args[0] == completeWord {
		kongplete.Complete(parser)
	}
}
