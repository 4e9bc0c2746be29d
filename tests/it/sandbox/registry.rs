//! A package registry on loopback: a folder served over HTTP.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use crate::support::{World, put};

pub struct Registry {
    pub url: String,
    pub folder: PathBuf,
}

impl Registry {
    pub fn start(world: &World) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, folder) = (format!("http://{}", listener.local_addr().unwrap()), world.root.join("registry"));
        let served = folder.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let served = served.clone();
                thread::spawn(move || answer(&served, &stream));
            }
        });
        Self { url, folder }
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        put(&self.folder.join(path), content);
    }

    /// Publishes files, which share their first folder unless it is a zip, as an archive. Gives its bytes.
    pub fn pack(&self, path: &str, files: &[(&str, &str)]) -> Vec<u8> {
        let source = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| put(&source.path().join(name), text));
        self.put(path, "");
        let script = "import sys, tarfile, zipfile
to, *names = sys.argv[1:]
zipped = to.endswith(('.zip', '.whl'))
with zipfile.ZipFile(to, 'w') if zipped else tarfile.open(to, 'w:gz') as archive:
    for name in names: (archive.write if zipped else archive.add)(name)";
        let mut python = std::process::Command::new("python3");
        python.args(["-c", script]).arg(self.folder.join(path)).args(files.iter().map(|file| file.0));
        assert!(python.current_dir(source.path()).status().unwrap().success());
        fs::read(self.folder.join(path)).unwrap()
    }
}

fn answer(folder: &Path, mut stream: &TcpStream) -> io::Result<()> {
    let head: Vec<String> =
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let file = folder.join(path.trim_start_matches('/'));
    let (file, kind) = if file.is_dir() { (file.join("index.html"), "text/html") } else { (file, "application/json") };
    let (status, body) = fs::read(file).map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    )?;
    if head.first().is_some_and(|line| line.starts_with("HEAD")) { Ok(()) } else { stream.write_all(&body) }
}
