# complete.fish FOLDER LINE: prints what the completion in FOLDER offers at the end of LINE.
set fish_complete_path $argv[1]
for offer in (complete -C $argv[2])
    string replace -r '\t.*' '' -- $offer | string replace -r '^--[a-z]+=' ''
end
exit 0
