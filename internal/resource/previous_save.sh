# shellcheck shell=sh
# Copies the files after $1 into that folder, or notes that they are absent. An earlier copy stays.
folder=$1; shift
install -d -m 700 "$folder"
for path; do
	if [ -e "$folder/files$path" ] || [ -e "$folder/absent$path" ]; then continue; fi
	if [ -e "$path" ]; then
		cp -pL "$path" "$folder/copy" && sync "$folder/copy"
		mkdir -p "$folder/files${path%/*}" && mv "$folder/copy" "$folder/files$path"
	else
		install -D /dev/null "$folder/absent$path"
	fi
done
